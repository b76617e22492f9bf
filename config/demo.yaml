# The demo: real photographs and a real network, with simulated people.
# A smaller network and fewer masks than the paper's keep it to a few minutes on two cores.
name: demo
images: {demo_scenes: 240}
model: {name: resnet18.a1_in1k}
trials:
  strata:
    right: {ai: right, count: 30}
    wrong: {ai: wrong, count: 59}
explainers:
  bayesian_teaching: {method: bayesian_teaching, masks: 100}
  gradcam: {method: gradcam}
shown: bayesian_teaching
drawings: {from: outlines, simulate: {drawers: 5}}
responses: {simulate: {participants: 40, lambda: 2.5, participant_sd: 0.5}}
