/* The link stops with "recompile with -fPIC", although the file was compiled with it. */
long requests;

void count_request(void)
{
    __asm__ volatile("lock incq requests(%%rip)" : : : "memory");
}
