"""Looking after a store: status, history, removal, compaction, vacuum and verification."""
