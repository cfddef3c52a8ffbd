// The text of what came after Armv8.0, which capstone 4 cannot print or calls a hint.
#include "aarch64_template.h"

static const struct template templates[] = {
    {0xffff0000, 0x00000000, "udf #<u0:16>"},
    {0xffffff3f, 0xd503241f, "bti(6 | c| j| jc)"},
    {0xffffffff, 0xd503229f, "csdb"},
    {0xffffffff, 0xd50330ff, "sb"},

    // Atomics, and loads and stores with an order
    {0x3fa08c1f, 0x3820001f, "stO(22 |l)B S, [<s5>]"},
    {0x3f208c00, 0x38200000, "ldO(23 |a)(22 |l)B S, T, [<s5>]"},
    {0x3f20fc00, 0x38208000, "swp(23 |a)(22 |l)B S, T, [<s5>]"},
    {0x3fa07c00, 0x08a07c00, "cas(22 |a)(15 |l)B S, T, [<s5>]"},
    {0xbfa17c01, 0x08207c00,
     "casp(22 |a)(15 |l) "
     "(30 <w16>, <w16+1>, <w0>, <w0+1>|<x16>, <x16+1>, <x0>, <x0+1>), [<s5>]"},
    {0x3ffffc00, 0x38bfc000, "ldaprB T, [<s5>]"},
    {0x3fbffc00, 0x089f7c00, "(22 stllr|ldlar)B T, [<s5>]"},
    {0x3fa00c00, 0x19000000, "(22 stlur|ldapur)B T, [<s5><o12:9>]"},
    {0x3fa00c00, 0x19800000, "ldapurs(30 b|h|w) (22 <x0>|<w0>), [<s5><o12:9>]"},

    // Pointer authentication
    {0xffffff1f, 0xd503231f, "(7 pac|aut)i(6 a|b)(5 z|sp)"},
    {0xffffff3f, 0xd503211f, "(7 pac|aut)i(6 a|b)1716"},
    {0xffffffff, 0xd50320ff, "xpaclri"},
    {0xfffffbff, 0xd69f0bff, "ereta(10 a|b)"},
    {0xfffffbff, 0xd65f0bff, "reta(10 a|b)"},
    {0xffdff81f, 0xd61f081f, "(21 br|blr)a(10 a|b)z <x5>"},
    {0xffdff800, 0xd71f0800, "(21 br|blr)a(10 a|b) <x5>, <s0>"},
    {0xffffe000, 0xdac10000, "(12 pac|aut)(11 i|d)(10 a|b) <x0>, <s5>"},
    {0xffffe3e0, 0xdac123e0, "(12 pac|aut)(11 i|d)z(10 a|b) <x0>"},
    {0xfffffbe0, 0xdac143e0, "xpac(10 i|d) <x0>"},
    {0xffe0fc00, 0x9ac03000, "pacga <x0>, <x5>, <s16>"},
    {0xff600c00, 0xf8200400, "ldra(23 a|b) <x0>, [<s5><q12:9*8>]"},
    {0xff700c00, 0xf8700400, "ldra(23 a|b) <x0>, [<s5><o12:9*8>]"},

    // Memory tags, and the copies and fills of whole ranges
    {0xfffffc00, 0x9adf1000, "irg <s0>, <s5>"},
    {0xffe0fc00, 0x9ac01000, "irg <s0>, <s5>, <x16>"},
    {0xffe0fc00, 0x9ac01400, "gmi <x0>, <s5>, <x16>"},
    {0xffe0fc1f, 0xbac0001f, "cmpp <s5>, <s16>"},
    {0xdfe0fc00, 0x9ac00000, "subp(29 |s) <x0>, <s5>, <s16>"},
    {0xbfc0c000, 0x91800000, "(30 add|sub)g <s0>, <s5>, #<u16:6*16>, #<u10:4>"},
    {0xffe00c00, 0xd9600000, "ldg <x0>, [<s5><o12:9*16>]"},
    {0xff200000, 0xd9200000,
     "st(22 |z|2|z2)g <s0>, "
     "[<s5>(10 ?|], #<i12:9*16>|<o12:9*16>]|, #<i12:9*16>]!)"},
    {0xfe400000, 0x68000000,
     "stgp <x0>, <x10>, "
     "[<s5>(23 ?|], #<i15:7*16>|<o15:7*16>]|, #<i15:7*16>]!)"},
    {0xffffffe0, 0xd50b7460, "dc gva, <x0>"},
    {0xffffffe0, 0xd50b7480, "dc gzva, <x0>"},
    {0xfbe00c00, 0x19c00400, "set(26 |g)(14 p|m|e)(12 |t|n|tn) [<x0>]!, <x5>!, <x16>"},
    {0xfb200c00, 0x19000400,
     "cpy(26 f|)(22 p|m|e)(12 |wt|rt|t)(14 |wn|rn|n) [<x0>]!, [<x16>]!, <x5>!"},

    // Dot products, matrices and hashes
    {0x9fe0fc00, 0x0e809400, "(29 s|u)dot D.W, N.Y, M.Y"},
    {0x9fc0f400, 0x0f80e000, "(29 s|u)dot D.W, N.Y, M.4b[I]"},
    {0xbfe0fc00, 0x0e809c00, "usdot D.W, N.Y, M.Y"},
    {0xdfe0f400, 0x4e80a400, "(11 (29 s|u)|(29 us|?))mmla D.4s, N.16b, M.16b"},
    {0xbfe0fc00, 0x2e40fc00, "bfdot D.W, N.H, M.H"},
    {0xffe0fc00, 0x6e40ec00, "bfmmla D.4s, N.8h, M.8h"},
    {0xbfe0fc00, 0x2ec0fc00, "bfmlal(30 b|t) D.4s, N.8h, M.8h"},
    {0xbf20f400, 0x2e008400, "sqrdml(11 a|s)h D.A, N.A, M.A"},
    {0xbf20e400, 0x2e00c400, "fcmla D.A, N.A, M.A, #<u11:2*90>"},
    {0xbf20ec00, 0x2e00e400, "fcadd D.A, N.A, M.A, #(12 90|270)"},
    {0xffc08000, 0xce000000, "(21 eor3|bcax) D.16b, N.16b, M.16b, v<v10>.16b"},
    {0xffe00000, 0xce800000, "xar D.2d, N.2d, M.2d, #<u10:6>"},
    {0xffe0f000, 0xce608000,
     "(10 sha512h q<v0>, q<v5>|sha512h2 q<v0>, q<v5>|"
     "sha512su1 D.2d, N.2d|rax1 D.2d, N.2d), M.2d"},
    {0xfffffc00, 0xcec08000, "sha512su0 D.2d, N.2d"},

    // Half precision, and newer conversions
    {0xffe00c00, 0x1ee00800, "f(12 mul|div|add|sub|max|min|maxnm|minnm|nmul) h<v0>, h<v5>, h<v16>"},
    {0xffc00000, 0x1fc00000, "f(21 |n)m(15 add|sub) h<v0>, h<v5>, h<v16>, h<v10>"},
    {0xfffe7c00, 0x1ee04000, "f(15 mov|abs|neg|sqrt) h<v0>, h<v5>"},
    {0xffe0fc07, 0x1ee02000, "fcmp(4 |e) h<v5>, (3 h<v16>|#0.0)"},
    {0xffe01fe0, 0x1ee01000, "fmov h<v0>, #<r13>"},
    {0x7ffefc00, 0x1ee60000, "fmov (16 (31 <w0>|<x0>), h<v5>|h<v0>, (31 <w5>|<x5>))"},
    {0x7ffefc00, 0x1ee20000, "(16 s|u)cvtf h<v0>, (31 <w5>|<x5>)"},
    {0x7ffefc00, 0x1ef80000, "fcvtz(16 s|u) (31 <w0>|<x0>), h<v5>"},
    {0x9f60c400, 0x0e400400,
     "f(29 (23 (11 maxnm|mla|add|mulx|cmeq|?|max|recps)|(11 minnm|mls|sub|?|?|?|min|rsqrts))|"
     "(23 (11 maxnmp|?|addp|mul|cmge|acge|maxp|div)|(11 minnmp|?|abd|?|cmgt|acgt|minp))) "
     "D.H, N.H, M.H"},
    {0xfffffc00, 0x1e7e0000, "fjcvtzs <w0>, d<v5>"},
    {0xffbe7c00, 0x1e284000, "frint(16 32|64)(15 z|x) (22 s|d)<v0>, (22 s|d)<v5>"},
    {0xfffffc00, 0x1e634000, "bfcvt h<v0>, s<v5>"},
};

static const struct template_table extension_templates = {
    .templates = templates,
    .count = COUNT_OF(templates),
    .phrases =
        {
            // An atomic's operation, size and registers
            PHRASE('O') = "(12 add|clr|eor|set|smax|smin|umax|umin)",
            PHRASE('B') = "(30 b|h||)",
            PHRASE('S') = "(30 <w16>|<w16>|<w16>|<x16>)",
            PHRASE('T') = "(30 <w0>|<w0>|<w0>|<x0>)",
            // Vectors, their lanes, and an index into one
            PHRASE('D') = "v<v0>",
            PHRASE('N') = "v<v5>",
            PHRASE('M') = "v<v16>",
            PHRASE('Y') = "(30 8b|16b)",
            PHRASE('H') = "(30 4h|8h)",
            PHRASE('W') = "(30 2s|4s)",
            PHRASE('A') = "(22 ?|H|W|2d)",
            PHRASE('I') = "(11 <u21:1>|<u21:1+2>)",
        },
};

bool aarch64_format_extension(uint32_t word, struct text *text)
{
    struct expansion expansion;
    if (!template_expand(&extension_templates, word, &expansion) &&
        !template_expand(&sve_templates, word, &expansion))
        return false;
    text_append(text, expansion.text);
    return true;
}
