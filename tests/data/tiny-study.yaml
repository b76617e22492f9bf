name: tiny
images: images
trials: trials.csv
responses: responses.csv
drawings: drawings.csv
simulated: [responses, drawings]
model: {name: test_resnet, checkpoint: weights.pt, labels: labels.txt}
frame: {size: [96, 96]}
explainers:
  teaching: {method: bayesian_teaching, masks: 20}
  cam: {method: gradcam, precision: float32}
  mine: {method: imported, folder: maps}
shown: cam
shard_size: 6
device: cpu
