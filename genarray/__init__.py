"""A columnar store for the variant calls of a cohort.

The names in `__all__` are the public API. The submodules are not, and may change.

The examples in the docstrings run after `import genarray`, in a folder that these commands prepare:

    genarray example data
    genarray add cohort --file-list data/gvcfs.txt
    genarray samples cohort --set data/samples.tsv
    genarray samples cohort --set data/trio.ped --par none
    genarray catalog cohort --reference data/ref.fa
    genarray annotate cohort data/genes.gtf
    genarray annotate cohort data/clinical.vcf.gz --columns CLNSIG
    genarray init planned data/new/late1.g.vcf.gz
"""

import lazy_loader

# Imported on first use, so that each command pays only for the libraries that it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
