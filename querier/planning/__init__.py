"""Query planning: from a syntax tree to the arrays that the kernels run on."""
