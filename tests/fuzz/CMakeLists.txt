# libFuzzer targets for the readers of untrusted files.
