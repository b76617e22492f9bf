# Breast ultrasound, benign or malignant: interpretable models against clinicians' lesion masks.
# This is a research example. None of it is for clinical use.
#
#   explainee run compare --configfile config/medical.yaml
#   explainee run generator --configfile config/medical.yaml
#
# It reads resources/medical/:
#   images/      the pictures
#   masks/       one for each, with the same name, white on the lesion
#   labels.csv   image, label, and optionally split (train, val or test) and group (the patient)
#
# Public data of this kind: BrEaST (Pawłowska et al., Scientific Data 2024; "breast-lesions-usg" in
# The Cancer Imaging Archive) and BUSI (Al-Dhabyani et al., Data in Brief 2020). Check their licences.
name: medical
images: resources/medical/images
masks: resources/medical/masks # leave this out if you have none
training:
  labels: resources/medical/labels.csv
  size: 128
  models:
    cnn: {kind: cnn}
    attention: {kind: attention}
    protopnet: {kind: protopnet}
    frozen: {kind: frozen, backbone: resnet18.a1_in1k}
    autoencoder: {kind: autoencoder}
    style: {kind: style, follows: cnn} # only the target `generator` trains it
  shortcut: {marked: malignant}
model: {trained: cnn}
trials: {split: test}
explainers:
  gradcam: {method: gradcam}
  gradient: {method: gradient}
  occlusion: {method: occlusion, window: 32}
  attention: {method: learned_attention, model: attention}
  prototypes: {method: prototypes, model: protopnet}
  rationale: {method: counterfactual, model: autoencoder}
compare:
  audits:
    deletion: {steps: 8, images: 60}
    fragility: {images: 12}
    logit_shift: null
embeddings:
  of: [{model: cnn}, {model: autoencoder}]
layers: {}
