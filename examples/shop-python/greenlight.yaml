image: python:3.13
checks:
  - python3 -m unittest
