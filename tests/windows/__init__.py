"""The host side on Python for Windows, under Wine: python -m tests.windows [PYTEST_ARGUMENTS]"""
