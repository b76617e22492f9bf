# Every rule that runs no network. The versions are those of requirements.lock.
channels:
  - conda-forge
dependencies:
  - python =3.14
  - pip
  - pip:
      - contourpy==1.4.0
      - foolbox==3.3.4
      - gpboost==1.8.0
      - jinja2==3.1.6
      - matplotlib==3.11.2
      - numpy==2.5.5
      - pandas==3.1.2
      - pillow==13.1.0
      - pooch==1.9.0
      - pyarrow==27.0.0
      - pycocotools==2.0.11
      - pydantic==2.14.4
      - python-calamine==0.12.0
      - pyyaml==6.0.5
      - requests==2.34.2
      - scikit-learn==1.10.0
      - scipy==1.18.1
      - tqdm==4.70.2
