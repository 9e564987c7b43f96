MODEL = ../../models/digits.l2hw
LOGIC2HW = logic2hw
CC = python -m ziglang cc

firmware.elf: main.c memory.ld build/libnet.a
	$(CC) -target thumb-freestanding-eabi -mcpu=cortex_m4 -Os -g -Ibuild -Wl,-e,reset -Wl,--gc-sections -T memory.ld \
		main.c build/libnet.a -o $@

build/libnet.a: $(MODEL)
	$(LOGIC2HW) build $(MODEL) -o build --target cortex-m4 --name net --flash 60K --ram 12K
