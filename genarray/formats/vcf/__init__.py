"""VCF text: its reader and its writer."""
