logic2hw train mlp --data xor.csv --layers 2:sigmoid,1:sigmoid -o xor.l2hw --no-plot
