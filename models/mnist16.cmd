logic2hw train gates --data "$LOGIC2HW_CORPUS/data/mnist16.npz" --layers 1500,1500 --epochs 60 -o mnist16.l2hw --no-plot
