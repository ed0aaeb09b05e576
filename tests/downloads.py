def prepare():
    return {}
