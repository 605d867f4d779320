# The manual as a site: `mkdocs serve` shows it, and `mkdocs build --strict` writes it to build/site.
site_name: Undula
site_dir: build/site
use_directory_urls: false
hooks: [scripts/manual_site.py]
plugins: [search]

theme:
  name: material
  font: false    # Or each page would fetch fonts from the network.
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

markdown_extensions:
  - pymdownx.superfences
  - toc: { permalink: true }

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - install.md
  - Tutorials:
      - Light on a glass rod: tutorials/maxwell.md
      - An echo from the sea bed: tutorials/wave.md
      - A storm on a catchment: tutorials/shallow_water.md
      - A cat state in a cavity: tutorials/wigner.md
      - studies.md
  - Coming from:
      - Meep: from/meep.md
      - Deepwave: from/deepwave.md
      - QuTiP: from/qutip.md
      - Flood codes: from/flood_codes.md
  - Solvers:
      - Maxwell: [maxwell.md, devices.md, substrates.md, illumination.md, media.md, Method: methods/maxwell.md, Input keys: keys/maxwell.md]
      - Wave: [wave.md, surveys.md, Method: methods/wave.md, Input keys: keys/wave.md]
      - Shallow water: [shallow_water.md, structures.md, oceans.md, geodata.md, Method: methods/shallow_water.md, Input keys: keys/shallow_water.md]
      - Wigner: [wigner.md, operators.md, Method: methods/wigner.md, Input keys: keys/wigner.md]
  - Using Undula:
      - input.md
      - tables.md
      - running.md
      - output.md
      - sweeps.md
      - python.md
      - Gradients: [gradients.md, Method: methods/gradients.md]
      - pictures.md
      - long_runs.md
      - scaling.md
      - glossary.md
  - About:
      - validation.md
      - performance.md
      - design.md
      - changelog.md
      - licence.md
