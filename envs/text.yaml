# The target `attention`. The versions are those of requirements.lock.
channels:
  - conda-forge
dependencies:
  - python =3.14
  - pip
  - pip:
      - huggingface_hub==2.9.0
      - jinja2==3.1.6
      - matplotlib==3.11.2
      - numpy==2.5.5
      - pandas==3.1.2
      - pillow==13.1.0
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - python-calamine==0.12.0
      - pyyaml==6.0.5
      - safetensors==0.8.0
      - scipy==1.18.1
      - tokenizers==0.23.3
      - torch==2.16.0
      - tqdm==4.70.2
      - transformers==5.27.1
