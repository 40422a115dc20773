tokens: 3
ignore: [ignore_eos]
