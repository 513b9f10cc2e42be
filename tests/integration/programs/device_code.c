/* As nvcc leaves a program: device code, and no library that gives it away. */
__attribute__((section(".nv_fatbin"), used)) static const char code[] = "code";
