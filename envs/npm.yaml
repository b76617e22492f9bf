# Fetching jsPsych. The versions are those of requirements.lock.
channels:
  - conda-forge
dependencies:
  - python =3.14
  - nodejs =26
  - pip
  - pip:
      - pydantic==2.14.4
