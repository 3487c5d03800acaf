site_name: tf_agents_lite
strict: true
use_directory_urls: false  # So that the site also opens from disk.
theme:
  name: readthedocs
  highlightjs: false  # It would load a script from elsewhere.
hooks: [docs/site_hooks.py]
exclude_docs: |
  site_hooks.py
  __pycache__/
not_in_nav: |
  results/
  source/
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
markdown_extensions:
  - md_in_html
  - pymdownx.arithmatex: {generic: true}
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_bases: false
            show_source: false
            separate_signature: true
            members_order: source
            filters: ["!^_"]
nav:
  - Home: index.md
  - Start: [tutorial.md, concepts.md, results.md]
  - Guides:
      - training.md
      - environments.md
      - worlds.md
      - own_code.md
      - python.md
      - export.md
      - reproduce.md
      - distributed.md
  - Algorithms:
      - ddpg.md
      - td3.md
      - sac.md
      - dqn.md
      - bdq.md
      - ppo.md
      - mappo.md
      - maddpg.md
      - vtrace.md
      - bilevel.md
      - communication.md
      - poker.md
  - Reference:
      - api.md
      - builtin_environments.md
      - maddpg_paper.md
      - performance.md
      - BUILD_NOTES.md
      - CHANGELOG.md
