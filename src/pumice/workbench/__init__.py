"""The workbench: a page in the browser over `pumice.session`."""
