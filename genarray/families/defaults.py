"""What a call must meet, unless the user says otherwise. The command's help imports only this."""

MODELS = "de-novo", "recessive", "compound-het", "x-linked", "dominant"
MIN_GQ, MIN_DP, MIN_AB, MAX_PARENT_ALT = 20, 10, 0.2, 0
