"""The failure ledger: rules learnt from crashes."""
