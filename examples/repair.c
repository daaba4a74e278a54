/* A repair by hand that links, and then destroys whatever the compiler kept in %rax. */
extern long errors;

void count_error(void)
{
    __asm__ volatile("movq errors@GOTPCREL(%%rip), %%rax\n\t"
                     "lock incq (%%rax)"
                     : : : "memory");
}
