"""Verdicts on what a run left behind. Nothing here touches a device."""
