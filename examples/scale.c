/* On i386 a bare symbol is an absolute address, so this library gets a text relocation. */
#define STEP(op, constant, reg) #op " " #constant ", %%" #reg "\n\t"

static const unsigned long long gain __attribute__((used)) = 0x0003000300030003;

#ifdef __i386__
void scale(unsigned long long *samples)
{
    __asm__ volatile("movq %0, %%mm1\n\t"
                     STEP(pmullw, gain, mm1)
                     "movq %%mm1, %0\n\t"
                     "emms"
                     : "+m"(*samples));
}
#endif
