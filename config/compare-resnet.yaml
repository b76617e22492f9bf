# Eight explainers of ResNet-50 on COCO's photographs, with no responses and nobody simulated:
#   explainee run compare --configfile config/coco.yaml config/compare-resnet.yaml
# The sampled methods have few samples, so that two processor cores suffice.
name: compare-resnet
responses: null
explainers:
  bayesian_teaching: {masks: 128}
  rise: {method: rise, masks: 128}
  occlusion: {method: occlusion, window: 56}
  gradient: {method: gradient}
  smoothgrad: {method: smoothgrad, samples: 10}
  integrated_gradients: {method: integrated_gradients, steps: 16}
  deeplift: {method: deeplift}
compare:
  audits: {deletion: {steps: 8}, randomisation: {images: 5}, fragility: {images: 4}}
