site_name: simstudy
site_description: Variable selection with error-prone covariates
strict: true
hooks: [scripts/site_hooks.py]
extra_css: [assets/site.css]

theme:
  name: material
  font: false # the reader's own fonts, so that nothing is fetched
  icon: {logo: material/chart-scatter-plot}
  palette: {primary: blue grey, accent: blue}
  features: [navigation.sections, navigation.footer, content.code.copy, search.highlight]

extra:
  generator: false
  # The offline plug-in fetches its own from the web, unless one has "iframe-worker" in its name.
  polyfills: [assets/iframe-worker.js]

plugins:
  - search
  - offline
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            extensions: ["scripts/site_hooks.py:FieldTables"]
            docstring_style: null
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            separate_signature: true
            line_length: 88
            members_order: source
            filters: ["!^_"]

markdown_extensions:
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Terms and notation: terms.md
  - Does the paper reproduce?:
      - What reproduced: study.md
      - The paper's method: method.md
      - Checks against published tables: outside-checks.md
  - Test your method:
      - Tutorial: tutorial.md
      - The benchmark: benchmark.md
      - Answer a referee: referee.md
      - Write a method: plugins.md
      - Find where it breaks: challenge.md
  - Analyse your data:
      - A first analysis: first-analysis.md
      - Options and limits: your-data.md
      - Files and layouts: data-files.md
      - Binary, count and survival outcomes: outcomes.md
      - Study designs: designs.md
      - Missing values, uneven errors, groups: imperfect-data.md
      - Estimates and intervals: estimates.md
      - Real data sets: real-data.md
  - The methods:
      - All methods: methods.md
      - bayes_calibrated: bayes-calibrated.md
      - dcocolasso_plus: dcocolasso-plus.md
      - Do our methods hold their FDR?: validity.md
      - Rivals: rivals.md
  - Simulation studies:
      - Running a study: running.md
      - Scenarios: scenarios.md
      - Measures: measures.md
      - Figures and tables: figures-and-tables.md
      - A run's results: results.md
      - Resuming and moving a study: resuming.md
      - Computing clusters: clusters.md
  - Reference:
      - Python: python.md
      - Command line: command-line.md
      - Speed: speed.md
      - Contributing: contributing.md
      - Changelog: changelog.md
