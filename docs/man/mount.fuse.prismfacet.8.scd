mount.fuse.prismfacet(8)

# NAME

mount.fuse.prismfacet - mount a PrismFacet home for mount(8) and fstab

# SYNOPSIS

*mount -t fuse.prismfacet* [*-o* _OPTION_,...] _HOME_ _DIR_

# DESCRIPTION

*mount*(8) runs this helper, which runs *prismfacet mount* to serve the prompts
of _HOME_ on _DIR_. *prismfacet*(5) lists the options, under FSTAB.

# EXIT STATUS

0 once reads work, 1 on wrong usage, and 32 when the mount fails.

# SEE ALSO

*prismfacet*(1), *prismfacet*(5), *mount*(8)
