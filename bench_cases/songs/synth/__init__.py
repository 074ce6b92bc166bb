"""The composer and synthesiser of built-in songs. Any change here raises `SYNTH_VERSION`."""
