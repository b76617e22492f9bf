# Two-object photographs from COCO val2017 (a 1 GB download), with simulated responses.
# The outlines are by COCO's annotators (Lin et al. 2014, CC BY 4.0), and serve as the drawings.
name: coco
images:
  url: http://images.cocodataset.org/zips/val2017.zip
  checksum: md5:442b8da7639aecaf257c1dceb8ba8c80
  path: val2017
outlines:
  url: http://images.cocodataset.org/annotations/annotations_trainval2017.zip
  checksum: md5:f4bbac642086de4f52a3fdda2de5fa2c
  path: annotations/instances_val2017.json
model: {name: resnet50.tv_in1k}
trials:
  strata:
    right: {ai: right, count: 45}
    wrong: {ai: wrong, count: 44}
explainers:
  bayesian_teaching: {method: bayesian_teaching, masks: 1000}
  gradcam: {method: gradcam}
shown: bayesian_teaching
drawings: {from: outlines}
responses: {simulate: {participants: 40, lambda: 2.5, participant_sd: 0.5}}

# COCO's classes as groups of ImageNet outputs; the grouping is model-labelled.
# Classes without a counterpart, such as person, are in no trial.
classes:
  bicycle: [bicycle-built-for-two, mountain bike]
  car: [beach wagon, cab, convertible, jeep, limousine, minivan, Model T, racer, sports car]
  motorcycle: [moped, motor scooter]
  airplane: [airliner, warplane]
  bus: [minibus, school bus, trolleybus]
  train: [bullet train, electric locomotive, freight car, passenger car, steam locomotive, streetcar]
  truck: [fire engine, garbage truck, moving van, pickup, tow truck, trailer truck]
  boat: [canoe, catamaran, container ship, fireboat, gondola, lifeboat, liner, schooner, speedboat, trimaran, yawl]
  traffic light: [traffic light]
  stop sign: [street sign]
  parking meter: [parking meter]
  bench: [park bench]
  bird: [7-24, 80-100, 127-146]
  cat: [281-285]
  dog: [151-268]
  horse: [sorrel]
  sheep: [ram, bighorn]
  cow: [ox]
  elephant: [tusker, Indian elephant, African elephant]
  bear: [294-297]
  zebra: [zebra]
  backpack: [backpack]
  umbrella: [umbrella]
  handbag: [purse]
  tie: [bolo tie, bow tie, Windsor tie]
  skis: [ski]
  sports ball: [baseball, basketball, golf ball, rugby ball, soccer ball, tennis ball, volleyball]
  tennis racket: [racket]
  bottle: [beer bottle, pill bottle, pop bottle, water bottle, wine bottle]
  wine glass: [goblet]
  cup: [coffee mug, cup]
  spoon: [ladle, wooden spoon]
  bowl: [mixing bowl, soup bowl]
  banana: [banana]
  apple: [Granny Smith]
  sandwich: [cheeseburger]
  orange: [orange]
  broccoli: [broccoli]
  hot dog: [hotdog]
  pizza: [pizza]
  chair: [barber chair, folding chair, rocking chair]
  couch: [studio couch]
  potted plant: [pot]
  bed: [four-poster, quilt]
  dining table: [dining table]
  toilet: [toilet seat]
  tv: [monitor, screen, television]
  laptop: [laptop, notebook]
  mouse: [mouse]
  remote: [remote control]
  keyboard: [computer keyboard]
  cell phone: [cellular telephone]
  microwave: [microwave]
  oven: [stove, rotisserie]
  toaster: [toaster]
  sink: [washbasin]
  refrigerator: [refrigerator]
  book: [book jacket, comic book]
  clock: [analog clock, digital clock, wall clock]
  vase: [vase]
  teddy bear: [teddy]
  hair drier: [hand blower]
