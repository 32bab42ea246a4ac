"""Given LOADER FILE..., import each single-sample file as a stream of cyvcf2's records."""

import sys

import cyvcf2  # type: ignore[import-not-found, import-untyped, unused-ignore]

import genarray

if __name__ == "__main__":
    loader, *paths = sys.argv[1:]
    with genarray.Importer(loader) as importer:
        for row, path in enumerate(paths):
            vcf = cyvcf2.VCF(path)
            [sample] = vcf.samples
            info = {0: genarray.SampleInfo(sample, row_idx=row)}
            importer.add_sorted_iterator(sample, vcf.raw_header, vcf, sample_index_to_info=info)
        importer.import_batch()
