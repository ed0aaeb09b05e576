"""Run ML models on phones and edge boards, and prove where they ran."""
