"""What can be seen to be wrong before anything is pushed. Nothing here touches a device."""
