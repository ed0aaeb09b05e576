"""From what the user asks for and what a device is, to a manifest. Nothing here touches a device."""
