# The paper's design, for your own copies of ImageNet and ImageNet-A:
#   images/imagenet/n01440764/...     the validation set, one folder a class
#   images/imagenet-a/n01498041/...   as it is distributed
# Links will do. The run ends with the trials and their maps, until you add people's data below.
name: paper
images: images
model: {name: resnet50.tv_in1k}
trials:
  strata: # 89 trials, as in the paper; the even split is our choice
    right: {folder: imagenet, ai: right, count: 30}
    wrong: {folder: imagenet, ai: wrong, count: 30}
    natural_adversarial: {folder: imagenet-a, ai: wrong, count: 29}
explainers:
  bayesian_teaching: {method: bayesian_teaching, masks: 1000, estimator: plain}
# responses: responses.csv
# drawings: drawings.csv
