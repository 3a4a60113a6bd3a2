"""The QIIME 2 face of the package; nothing else imports the framework."""
