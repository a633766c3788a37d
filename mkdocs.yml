site_name: basis-mismatch
site_description: Sparse recovery when the dictionary is slightly wrong
use_directory_urls: false # so that the site opens from a folder, without a server

theme:
  name: readthedocs
  highlightjs: false # It would come from the network. Pygments colours the code instead.
  navigation_depth: 2
extra_css: [site/style.css]

nav:
  - Overview: index.md
  - Measurements: [walkthrough.md, measurements.md, report.md]
  - Studies: [studies.md, study-reference.md, estimators.md, benchmark.md, ranking.md, papers.md, workflow.md, cluster.md]
  - Library: [recover.md, accuracy.md, mismatch.md, kernels.md, solvers.md, unstructured.md, bounds.md, performance.md]
  - The papers: [model.md, gallery.md, claims.md, departures.md]
  - API reference:
      - reference/estimators.md
      - reference/kernels.md
      - reference/bounds.md
      - reference/records.md
  - Project: [development.md, search.md, CHANGELOG.md]

hooks: [docs/site/pages.py]
exclude_docs: |
  *.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_options: {returns_multiple_items: false, returns_named_value: false}
            filters: ["!^_"]
            merge_init_into_class: true
            members_order: source
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
