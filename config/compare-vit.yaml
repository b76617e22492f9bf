# Nine explainers of a vision transformer on COCO's photographs, as in compare-resnet.yaml:
#   explainee run compare --configfile config/coco.yaml config/compare-vit.yaml
name: compare-vit
responses: null
model: {name: vit_tiny_patch16_224.augreg_in21k_ft_in1k}
explainers:
  bayesian_teaching: {masks: 128}
  rise: {method: rise, masks: 128}
  occlusion: {method: occlusion, window: 56}
  gradient: {method: gradient}
  smoothgrad: {method: smoothgrad, samples: 10}
  integrated_gradients: {method: integrated_gradients, steps: 16}
  attention: {method: attention}
  rollout: {method: rollout}
compare:
  audits: {deletion: {steps: 8}, randomisation: {images: 5}, fragility: {images: 4}}
