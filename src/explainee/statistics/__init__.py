"""The paper's tests and sounder ones, on arrays and tables."""
