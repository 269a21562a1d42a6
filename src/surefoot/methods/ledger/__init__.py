"""The failure ledger: rules learnt from crashes."""

COMMANDS = {"Around a study": {"rules": "List the failure ledger's rules, or change one."}}
