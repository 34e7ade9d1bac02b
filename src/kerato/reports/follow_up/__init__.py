"""The follow-up report, and the parts of it that the patient's page shows too."""
