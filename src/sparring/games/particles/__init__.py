"""Games of discs on a plane. The standard ones match the package mpe2."""
