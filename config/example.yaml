# An example to start from: `explainee run` in this folder runs it.
# Replace its files with your own. Paths are relative to this folder, and unknown keys are errors.
# The example's responses and drawings are simulated. Their `simulated` column marks the report.

name: my-study # results go to results/my-study/

images: images # a folder, or an archive: {url: https://..., checksum: "sha256:..."}

# Columns: trial, image, truth, foil. Add ai_class if you already know the AI's answers.
trials: trials.csv
# Or let the model choose, from images in one folder a class:
# trials:
#   strata:
#     right: {ai: right, count: 30}
#     wrong: {ai: wrong, count: 59}

# Leave these two out until you have collected them, which `explainee run study_kit` prepares.
responses: responses.csv # participant, condition (control or explanation), trial, response
drawings: drawings.csv # participant, trial, label, points ([[x, y], ...] in image pixels)
# Or an export: table, jspsych, qualtrics, gorilla, psychopy or counts; and for drawings also coco,
# cvat, label_studio, labelme, via or masks. `explainee check` lists what does not fit.
# responses: {file: data, format: jspsych, columns: {condition: group}}
# exclude: {duplicates: later, fewest_answers: 10}

model:
  name: resnet18.a1_in1k # any timm classifier; the paper's architecture is resnet50.tv_in1k
  # checkpoint: weights.safetensors # your own weights for that architecture
  # labels: classes.txt # its classes, one a line

explainers:
  gradcam: {method: gradcam}
  # The paper's method, at 1,000 forward passes an image:
  # bayesian_teaching: {method: bayesian_teaching, masks: 1000}
  # Maps made elsewhere, as <trial>.png or <trial>.npy:
  # mine: {method: imported, folder: maps}
shown: gradcam # the one that participants saw

# frame: {fit: stretch} # or crop, pad or published
# seed: 0
# shard_size: 32 # the most images in one job
# device: auto # or cpu, or cuda
