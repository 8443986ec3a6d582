MemcpyHtoD,0x00007f4a10000000,64
kernel-1.traceg
MemcpyHtoD,0x00007f4a10000001,128
kernel-2.traceg
MemcpyHtoD,0x00007f4a20000000,4
MemcpyDtoH,0x10,4
