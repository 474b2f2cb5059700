site_name: ambulo
site_description: Wearable motion sensors in Parkinson's disease
copyright: Research software, not a medical device. Apache-2.0.
use_directory_urls: false  # So the pages also open from the disk.
hooks: [manual/hooks.py]
watch: [README.md, CONTRIBUTING.md, CHANGELOG.md]
validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}

theme:
  name: material
  font: false  # The site loads nothing from elsewhere.
  features: [navigation.sections, navigation.footer, content.code.copy]
  palette: {primary: blue grey}
extra: {generator: false}
extra_css: [site.css]

markdown_extensions:
  - toc: {permalink: true, toc_depth: 3}
  - pymdownx.highlight
  - pymdownx.superfences

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_options: {warn_unknown_params: false}  # Those of **common. tests/test_docstrings.py checks them.
            docstring_section_style: list
            heading_level: 3
            show_root_heading: true
            show_source: false
            show_bases: true
            separate_signature: true
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]

nav:
  - Home: index.md
  - Your study:
      - Sensors and tasks: sensors.md
      - A worked study: study.md
      - Data: data.md
      - Analyze: analyze.md
      - Review: review.md
      - Calibration: calibrate.md
      - Trials: trial.md
      - One patient: patient.md
      - Troubleshooting: troubleshooting.md
  - The jobs:
      - Gait: gait.md
      - Freezing: fog.md
      - Screening: screen.md
      - Force: force.md
      - Live cueing: live.md
      - Devices: device.md
      - Your own method: your-method.md
  - Reference:
      - Columns: columns.md
      - Python: python.md
      - Functions and classes: reference.md
      - Statistics: statistics.md
      - Speed and scale: speed.md
      - Papers:
          - Freezing: papers/freezing.md
          - Screening: papers/screening.md
          - Force: papers/force.md
      - Model cards:
          - fog-lower-back: src/ambulo/models/fog-lower-back/CARD.md
          - fog-leg: src/ambulo/models/fog-leg/CARD.md
          - force-shanks: src/ambulo/models/force-shanks/CARD.md
          - force-feet: src/ambulo/models/force-feet/CARD.md
          - force-lower-back: src/ambulo/models/force-lower-back/CARD.md
          - trunk-stride-length: src/ambulo/models/trunk-stride-length/CARD.md
      - Contributing: CONTRIBUTING.md
      - Changelog: CHANGELOG.md
