"""A study's figures. Only `layout`, which plans them, imports without matplotlib."""
