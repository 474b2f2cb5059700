"""How an object shows itself in a notebook. It knows nothing of ambulo's objects, so every layer can use it."""
