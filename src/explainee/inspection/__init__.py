"""What a network's layers hold: embeddings, inversions and favourite inputs."""
