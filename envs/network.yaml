# The rules that run a network. The versions are those of requirements.lock.
# torch comes from PyPI: on a login node without a GPU, conda would pick a build without CUDA.
channels:
  - conda-forge
dependencies:
  - python =3.14
  - pip
  - pip:
      - captum==0.9.0
      - numpy==2.5.5
      - pandas==3.1.2
      - pillow==13.1.0
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - pyyaml==6.0.5
      - safetensors==0.8.0
      - scikit-image==0.26.0
      - scikit-learn==1.10.0
      - scipy==1.18.1
      - timm==1.1.0
      - torch==2.16.0
      - torchvision==0.29.2
      - tqdm==4.70.2
      - transformers==5.27.1
