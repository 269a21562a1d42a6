"""The HTML page of a study, an audit or a comparison: as one file, or served live."""
