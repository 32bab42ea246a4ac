site_name: genarray
site_description: Store a cohort's gVCFs or VCFs, joint-call them, and query the genotypes.
site_dir: build/site
use_directory_urls: false  # so that the built pages also open from the disk
hooks: [docs/hooks.py]
exclude_docs: |
  hooks.py
  __pycache__/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer, search.highlight]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      # The same anchors as on GitHub.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

nav:
  - Overview: index.md
  - Getting started:
      - Installing: install.md
      - Tutorial: tutorial.md
      - Glossary: glossary.md
      - Troubleshooting: troubleshooting.md
  - Load samples:
      - Loading: loading.md
      - Exomes and intervals: intervals.md
      - Merging and subsetting: merging.md
      - Loading from Python: iterators.md
      - Looking after a store: upkeep.md
  - Analyse:
      - Joint genotyping: joint.md
      - Reading genotypes: queries.md
      - In a notebook: notebook.md
      - In a browser: server.md
      - Sex, pedigrees and groups: samples.md
      - Frequencies and carriers: catalog.md
      - Annotations: annotation.md
      - Genes: genes.md
      - Families: families.md
      - Quality control: quality.md
      - Exports: exports.md
      - Joining tables: recipes.md
  - Run at scale:
      - Clusters: cluster.md
      - Snakemake and Nextflow: workflows.md
      - Buckets: remote.md
      - Coming from GenomicsDB: genomicsdb.md
      - Importing a workspace: workspaces.md
  - Reference:
      - Commands: commands.md
      - Python API: api.md
      - Sites and genotypes: genotypes.md
      - Expressions: expressions.md
      - Input files: inputs.md
      - Configuration files: configuration.md
      - Limits: limits.md
      - Performance: performance.md
      - Changelog: CHANGELOG.md
  - Internals:
      - Architecture: architecture.md
      - Store format: format.md
      - Assumptions: assumptions.md
      - Contributing: CONTRIBUTING.md
